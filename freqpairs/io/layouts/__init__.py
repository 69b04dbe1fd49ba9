"""The ways in which a table holds baskets, and how each becomes the rows that the stages take."""
