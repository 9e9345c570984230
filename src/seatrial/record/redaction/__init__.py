"""Takes out of objects whatever may be a secret, while they stay valid and replay as they did."""
