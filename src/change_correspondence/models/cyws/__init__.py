"""The network of Sachdeva and Zisserman (2023), with the losses of Nguyen et al. (WACV 2025)."""
