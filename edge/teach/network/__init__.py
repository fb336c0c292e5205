"""Training the networks. Only this package needs PyTorch."""
