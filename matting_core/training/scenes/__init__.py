"""Training examples with no screen: photographed subjects, in their own surroundings or in others."""
