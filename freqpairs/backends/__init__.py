"""What the stages run on. `base` is the interface, and `local` implements it in this process."""
