"""The leak screen. It sees training rows only."""
