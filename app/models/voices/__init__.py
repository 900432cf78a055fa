"""Speech that comes with the package, for warming up and for measuring a network.

The voices are synthesized: copies of three of the example clips.
"""

from pathlib import Path

SAMPLE_CLIPS = sorted(Path(__file__).parent.glob("*.opus"))
