package value

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // regions must be known on a machine with no zone files

	"github.com/sijms/go-ora/v2/converters"
)

var (
	errZone        = malformed("TIMESTAMP WITH TIME ZONE", "its zone is neither an offset nor a region")
	errSkippedTime = errors.New("the clocks of the database's time zone skipped this time, so that zone is not the one it was stored in")
	errDoubledTime = unsupported("the clocks of the database's time zone showed this time twice, and its bytes do not tell which is meant")
	errMeanTime    = unsupported("the database's time zone was then on mean solar time, whose offset Oracle may round")
)

// retiredRegions are those that Oracle names and the tz database does not, so
// that neither package time nor go-ora can load them.
var retiredRegions = []struct {
	id           uint16
	name, sameAs string
}{
	{639, "Canada/East-Saskatchewan", "America/Regina"},
	{1637, "CST", "America/Chicago"},
	{1639, "US/Pacific-New", "America/Los_Angeles"},
	{2151, "PST", "America/Los_Angeles"},
}

// zoneNames remembers the names of stored zones, since making one allocates.
type zoneNames map[uint16]string

// name decodes the two bytes of a zone. They are hours + 20 and minutes + 60,
// or else a set bit, 13 bits of region and two clear bits. On the wire, those
// two and the bit 0x4000 of an offset mark a time that is not in UTC.
func (z zoneNames) name(stored uint16) (string, error) {
	name, known := z[stored]
	if known {
		return name, nil
	}
	switch hours, minutes := int(stored>>8)-20, int(stored&0xff)-60; {
	case stored&0x8003 == 0x8000:
		name = regionName(stored & 0x7fff >> 2)
	case hours < -15 || hours > 15 || minutes < -59 || minutes > 59 || hours*minutes < 0:
		return "", errZone
	case hours < 0 || minutes < 0:
		name = fmt.Sprintf("-%02d:%02d", -hours, -minutes)
	default:
		name = fmt.Sprintf("+%02d:%02d", hours, minutes)
	}
	z[stored] = name
	return name, nil
}

func regionName(id uint16) string {
	for _, r := range retiredRegions {
		if r.id == id {
			return r.name
		}
	}
	// go-ora's table of regions is private, but it names the zone of a time that
	// it decodes, or gives an offset if it has no name. The lowest bit keeps it
	// from taking the bytes of two regions for the offset +00:00.
	probe := []byte{120, 100, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0x80 | byte(id>>6), byte(id<<2) | 1}
	if t, err := converters.DecodeDate(probe); err == nil && !strings.Contains(t.Location().String(), ":") {
		return t.Location().String()
	}
	return fmt.Sprintf("region:%d", id)
}

var offsetPattern = regexp.MustCompile(`^([+-]?(?:0?[0-9]|1[0-5])):([0-5][0-9])$`)

// parseZone reads DBTIMEZONE.
func parseZone(name string) (*time.Location, error) {
	if m := offsetPattern.FindStringSubmatch(name); m != nil {
		offset, err := time.ParseDuration(m[1] + "h" + m[2] + "m")
		return time.FixedZone(name, int(offset/time.Second)), err
	}
	for _, r := range retiredRegions {
		if strings.EqualFold(r.name, name) {
			return time.LoadLocation(r.sameAs)
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("time zone %q is not supported; give an offset such as +05:30, "+
			"or a region as the tz database spells it, such as UTC or Europe/Paris", name)
	}
	return zone, nil
}

// instant returns the one moment at which the clocks of zone showed wall. Both
// are in seconds from 1970. time.Date would pick a moment if there were two or none.
func instant(wall int64, zone *time.Location) (int64, error) {
	offsetAt := func(moment int64) int64 {
		_, offset := time.Unix(moment, 0).In(zone).Zone()
		return int64(offset)
	}
	// No offset reaches a day, and no zone changes its own twice in two days.
	offset, later := offsetAt(wall-secondsPerDay), offsetAt(wall+secondsPerDay)
	if offset != later {
		switch fits, laterFits := offsetAt(wall-offset) == offset, offsetAt(wall-later) == later; {
		case fits && laterFits:
			return 0, errDoubledTime
		case laterFits:
			offset = later
		case !fits:
			return 0, errSkippedTime
		}
	}
	if offset%60 != 0 {
		return 0, errMeanTime
	}
	return wall - offset, nil
}
