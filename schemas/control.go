package schemas

// Watermark says that every commit up to Position has been published. It is
// also capture's checkpoint, and the heartbeat of an idle task.
type Watermark struct {
	Sequence int64
	Position uint64
	// CommitMillis is the time of the last commit read, or 0.
	CommitMillis    int64
	PublishedMillis int64
	// Selection is the ID of the [Selection] in force from here on.
	Selection string
	// Published counts the task's changes and gaps so far.
	Published int64
	// Read and Resume are the source's cursors.
	Read, Resume string
	// Ahead counts the changes and gaps that are published although they lie
	// past Read, and LastEntry names the newest of them.
	Ahead     int64
	LastEntry string
}

// Append appends the record's value.
func (w *Watermark) Append(dst []byte, id ID) []byte {
	dst = AppendLong(AppendLong(appendFrame(dst, id), w.Sequence), int64(w.Position))
	dst = AppendLong(AppendLong(dst, w.CommitMillis), w.PublishedMillis)
	dst = AppendLong(AppendBytes(dst, w.Selection), w.Published)
	dst = AppendBytes(AppendBytes(dst, w.Read), w.Resume)
	return AppendBytes(AppendLong(dst, w.Ahead), w.LastEntry)
}

// ParseWatermark reads a record of [KindWatermark].
func ParseWatermark(value []byte) (Watermark, error) {
	return parse(value, func(c *cursor) Watermark {
		return Watermark{c.long(), uint64(c.long()), c.long(), c.long(), c.string(), c.long(), c.string(), c.string(), c.long(), c.string()}
	})
}

// Part is a slice of a change that is too large for one Kafka record. The
// slices, end to end, are the value that the change would have had.
type Part struct {
	Sequence int64
	Index    int64
	Last     bool
	Bytes    []byte
}

// Append appends the record's value.
func (p *Part) Append(dst []byte, id ID) []byte {
	dst = AppendLong(AppendLong(appendFrame(dst, id), p.Sequence), p.Index)
	return AppendBytes(AppendBoolean(dst, p.Last), p.Bytes)
}

// ParsePart reads a record of [KindPart].
func ParsePart(value []byte) (Part, error) {
	return parse(value, func(c *cursor) Part { return Part{c.long(), c.long(), c.boolean(), c.bytes()} })
}

// Schema is an Avro schema as the registry knows it.
type Schema struct {
	ID      ID
	Subject string
	Text    string
}

// Append appends the value of the state record for s.
func (s *Schema) Append(dst []byte, id ID) []byte {
	return AppendBytes(AppendBytes(AppendLong(appendFrame(dst, id), int64(s.ID)), s.Subject), s.Text)
}

// ParseSchema reads a record of [KindSchema].
func ParseSchema(value []byte) (Schema, error) {
	return parse(value, func(c *cursor) Schema { return Schema{ID(c.long()), c.string(), c.string()} })
}

// Selection is the set of tables that a task replicates.
type Selection struct {
	ID string
	// Start is the start that the operator asked for, if any.
	Start  string
	Tables []Selected
}

// Selected is one table of a Selection.
type Selected struct {
	Schema ID
	// Origin names what the table is read from, in the source's terms.
	Origin string
}

// Append appends the record's value.
func (s *Selection) Append(dst []byte, id ID) []byte {
	dst = AppendBytes(AppendBytes(appendFrame(dst, id), s.ID), s.Start)
	return appendArray(dst, s.Tables, func(dst []byte, t Selected) []byte {
		return AppendBytes(AppendLong(dst, int64(t.Schema)), t.Origin)
	})
}

// ParseSelection reads a record of [KindSelection].
func ParseSelection(value []byte) (Selection, error) {
	return parse(value, func(c *cursor) Selection {
		return Selection{c.string(), c.string(), readArray(c, func() Selected { return Selected{ID(c.long()), c.string()} })}
	})
}

// Claim names the capture that took the task last.
type Claim struct {
	Capture string
	Host    string
	// ChangesTopic is Kafka's id of the changes topic.
	ChangesTopic string
}

// Append appends the record's value.
func (m *Claim) Append(dst []byte, id ID) []byte {
	return AppendBytes(AppendBytes(AppendBytes(appendFrame(dst, id), m.Capture), m.Host), m.ChangesTopic)
}

// ParseClaim reads a record of [KindClaim].
func ParseClaim(value []byte) (Claim, error) {
	return parse(value, func(c *cursor) Claim { return Claim{c.string(), c.string(), c.string()} })
}

func parse[T Watermark | Part | Schema | Selection | Claim](value []byte, read func(*cursor) T) (record T, err error) {
	_, c, err := openFrame(value)
	if err != nil {
		return record, err
	}
	record = read(&c)
	return record, c.finish()
}
