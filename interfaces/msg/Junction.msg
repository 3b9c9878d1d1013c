# A place where seams meet, or where one ends.
float64 u
float64 v
# tee, cross, corner or end
string kind
