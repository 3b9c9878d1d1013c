"""What every other folder uses: signals, states, errors, arrays, files and models."""
