"""Characters: sample a clip, run the skeleton, deform the skin."""
