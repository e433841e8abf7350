"""CSV, TSV and .xlsx files whose rows are texts, such as old tickets."""
