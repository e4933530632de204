"""From bytes to data, however a program or a person saved them."""
