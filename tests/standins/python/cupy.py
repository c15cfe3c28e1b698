from standin import Array

__version__ = "13.0"
array = Array
