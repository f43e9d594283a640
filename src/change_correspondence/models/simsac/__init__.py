"""SimSaC (Park et al., CVPR 2022): dense flow and a change mask together, built from its description."""
