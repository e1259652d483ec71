"""What the black-box tests are made of. Start with `rig`, which puts the other modules together."""
