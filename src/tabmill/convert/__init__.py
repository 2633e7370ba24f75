"""Turns what scikit-learn and LightGBM fitted into the plain operations of a model file.

Forms read only an object's attributes, so they serve what an older format stored as well.
"""
