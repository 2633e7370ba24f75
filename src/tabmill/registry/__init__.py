"""A pipeline's stored versions, and which of them is the champion."""
