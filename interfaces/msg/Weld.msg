# A weld's centreline, as far as it is known. It runs straight on through junctions and breaks.
float64[] u
float64[] v
# It meets itself. On a girth seam, the last point is one turn of the shell from the first.
bool closed
