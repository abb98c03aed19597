"""The parts of run_shaders.py."""
