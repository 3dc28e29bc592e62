"""The 2009 proof of Zhang, Zhang and Wu, step by step: as it is printed, and as corrected."""
