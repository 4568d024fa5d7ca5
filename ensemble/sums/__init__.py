"""Tree sums: an intercept, a few small trees and a few slopes, added up."""
