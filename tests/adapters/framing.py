"""Audio as Twilio sends it."""

from base64 import b64encode

from scipy import signal

from tests.support import samples, wav

SID = "CA" + "0" * 32


def mulaw(audio):
    """Without the header of its WAV file."""
    narrow = signal.resample_poly(samples(audio) if isinstance(audio, str) else audio, 1, 2)
    return wav(narrow, 8000, "ULAW")[-len(narrow) :]


def media(audio, track="inbound"):
    for number, start in enumerate(range(0, len(audio), 160)):
        payload = b64encode(audio[start : start + 160]).decode()
        fields = {"track": track, "chunk": str(number + 1), "timestamp": str(20 * number)}
        yield {"event": "media", "streamSid": "MZ0", "media": fields | {"payload": payload}}


def opening(sid=SID, **parameters):
    audio = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
    start = {"callSid": sid, "tracks": ["inbound"], "mediaFormat": audio}
    connected = {"event": "connected", "protocol": "Call", "version": "1.0.0"}
    return [connected, {"event": "start", "start": start | {"customParameters": parameters}}]
