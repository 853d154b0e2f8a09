package step

// An Effect is a set of things that a fault does to a system. An excuse asks for an effect, with harness.Has, and so
// covers every fault that has it.
type Effect uint64

// The effects.
const (
	// Cuts lets no traffic pass on a link, Delays makes it late, and Throttles limits its rate.
	Cuts Effect = 1 << iota
	Delays
	Throttles
	// EndsWatches ends open watches, which their clients must then open again.
	EndsWatches

	// HoldsRequests keeps a request or its reply back, and HoldsEvents a watch's events, until it is released.
	HoldsRequests
	HoldsEvents
	// RefusesRequests answers with an error, and LosesReplies lets a request take effect with no answer.
	RefusesRequests
	LosesReplies
	// ServesPast answers a read that accepts an old version with a state older than one that its client has seen.
	ServesPast
	// RevokesAccess refuses every try of a request while it is in force.
	RevokesAccess

	// Restarts ends a node's program, which loses its memory. Kills also gives it no chance to finish its work.
	Restarts
	Kills
	// Boots gives a node a new boot, and LosesUnsynced may take what it had not synced.
	Boots
	LosesUnsynced
	// Freezes keeps a node's program from running while it is in force.
	Freezes

	// HoldsDisk keeps an operation on a disk back, FailsDisk fails one, and FillsDisk all those that need room.
	HoldsDisk
	FailsDisk
	FillsDisk
	// RemovesFiles, TruncatesFiles and AgesFiles change a disk behind its node's back.
	RemovesFiles
	TruncatesFiles
	AgesFiles
	// RewindsDisk takes all of a node's disks back in time.
	RewindsDisk

	// StopsAPIServer leaves nobody an API server, not even the suite. After RestartsAPIServer its caches are empty.
	StopsAPIServer
	RestartsAPIServer
	// RewindsCluster takes the cluster's objects and their versions back in time.
	RewindsCluster
	// DeletesObjects and EditsObjects change the cluster behind a controller's back. The fault's paths name the objects.
	DeletesObjects
	EditsObjects

	// SkewsClock leaves a node's wall clock wrong while it is in force. SkipsTime lets time pass in which nothing runs.
	SkewsClock
	SkipsTime
)

// Effects that often go together.
const (
	Slows        = Delays | Throttles
	Holds        = HoldsRequests | HoldsEvents | HoldsDisk
	Fails        = RefusesRequests | LosesReplies | FailsDisk | FillsDisk
	DamagesFiles = RemovesFiles | TruncatesFiles | RewindsDisk
	MovesClock   = SkewsClock | SkipsTime
)
