"""Works out the answers that take more than one quoted fact: lists, counts, sums, ages, dates and chains of facts."""
