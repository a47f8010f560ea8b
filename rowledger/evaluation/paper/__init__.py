"""How well paper is read: seeded Japanese estimates with their true trees, and the scores against them."""
