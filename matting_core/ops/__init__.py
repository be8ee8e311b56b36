"""Operations on arrays and tensors, and the devices and threads that run them."""
