"""The offline HTML report, and the frame that other offline pages share."""
