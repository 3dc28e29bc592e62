"""The report on the 2009 proof."""
