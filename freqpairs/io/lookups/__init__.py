"""Tables about items that are read beside the input: labels, the catalogue, and ids to leave out."""
