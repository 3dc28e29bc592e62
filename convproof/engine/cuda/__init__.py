"""The engine on an NVIDIA GPU: its own source, compiled with one network per thread."""
