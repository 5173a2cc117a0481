package deferred

// So few rows are followed at a time that most transactions of the tests take several stretches.
func init() { maxFollowed = 3 }
