"""The resource classes that programs use. `base.py` has their behaviour, and `generated.py` their signatures."""
