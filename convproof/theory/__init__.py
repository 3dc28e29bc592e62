"""Constants and bounds, derived by SymPy and confirmed in ball arithmetic."""
