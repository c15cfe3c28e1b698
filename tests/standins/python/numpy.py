from standin import Array

array = Array
