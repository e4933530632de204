# Something that keeps a vehicle from flying.
string code
string detail
string remedy
