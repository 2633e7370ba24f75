"""Racing, blending and executors, and the fitted model that they produce."""
