"""What every part needs: errors, logging, text files, atomic writes and downloads."""
