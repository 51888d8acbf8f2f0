"""What the columns of a table mean, decided once for every kind of storage."""
