"""When models are trained, on what, and how they are doing."""
