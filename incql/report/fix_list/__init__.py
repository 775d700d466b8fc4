"""The workbook of `--violations fixes.xlsx`, for someone who does not program."""
