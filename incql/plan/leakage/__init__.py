"""Whether features give their target away: the scan, its verdicts, and the checks."""
