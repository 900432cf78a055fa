"""The recipe for the speech detector's weights, app/audio/vad.npz."""
