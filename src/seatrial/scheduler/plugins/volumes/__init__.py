"""What the volume plugins keep track of, so that a cycle need not search. The plugins themselves are one level up."""
