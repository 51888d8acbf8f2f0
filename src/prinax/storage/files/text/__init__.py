"""Tables as text, in delimited files and in the cells of a workbook."""
