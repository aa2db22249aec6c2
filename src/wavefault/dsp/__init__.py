"""Arrays in, arrays out: windows, wavelet kernels, bands and envelope spectra."""
