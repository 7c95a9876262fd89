package aws

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/furrow-dev/furrow/providers"
)

// spotWarning is how long before it takes a Spot instance EC2 says so.
const spotWarning = 2 * time.Minute

var instanceID = regexp.MustCompile(`^i-[0-9a-f]+$`)

// event is an EventBridge event.
type event struct {
	Source    string          `json:"source"`
	Type      string          `json:"detail-type"`
	Time      json.RawMessage `json:"time"`
	Resources []string        `json:"resources"`
	Detail    json.RawMessage `json:"detail"`
}

type instanceDetail struct {
	InstanceID string `json:"instance-id"`
}

type healthDetail struct {
	Service   string          `json:"service"`
	Category  string          `json:"eventTypeCategory"`
	Status    string          `json:"statusCode"`
	StartTime json.RawMessage `json:"startTime"`
	Entities  []struct {
		Value  string `json:"entityValue"`
		Status string `json:"status"`
	} `json:"affectedEntities"`
}

// readEvent returns the notices in a message's body, and whether it could be read. If the event's own time cannot be
// read, the time at which the message was sent stands in, so that the notice is not lost.
func readEvent(body string, sent time.Time) (notices []providers.Notice, readable bool) {
	var e event
	if json.Unmarshal([]byte(body), &e) != nil {
		return nil, false
	}
	// An event cannot have happened after it was queued.
	happened := slices.MinFunc([]time.Time{readTime(e.Time, sent), sent}, time.Time.Compare)
	switch [2]string{e.Source, e.Type} {
	case [2]string{"aws.ec2", "EC2 Spot Instance Interruption Warning"}:
		return e.aboutInstance(providers.NoticeInterruption, happened.Add(spotWarning))
	case [2]string{"aws.ec2", "EC2 Instance Rebalance Recommendation"}:
		return e.aboutInstance(providers.NoticeRebalance, happened)
	case [2]string{"aws.health", "AWS Health Event"}:
		return e.aboutMaintenance(happened)
	default:
		return nil, e.Source != "" && e.Type != ""
	}
}

func (e event) aboutInstance(kind providers.NoticeKind, at time.Time) ([]providers.Notice, bool) {
	var detail instanceDetail
	if json.Unmarshal(e.Detail, &detail) != nil || !instanceID.MatchString(detail.InstanceID) {
		return nil, false
	}
	return []providers.Notice{{Kind: kind, Instance: detail.InstanceID, Time: at}}, true
}

func (e event) aboutMaintenance(happened time.Time) (notices []providers.Notice, readable bool) {
	var detail healthDetail
	if json.Unmarshal(e.Detail, &detail) != nil {
		return nil, false
	}
	// AWS Health sends an event again when it is over or called off.
	if detail.Service != "EC2" || detail.Category != "scheduledChange" || detail.Status == "closed" {
		return nil, true
	}
	var affected []string
	for _, entity := range detail.Entities {
		if entity.Status != "RESOLVED" {
			affected = append(affected, entity.Value)
		}
	}
	if len(detail.Entities) == 0 {
		affected = e.Resources
	}
	start := readTime(detail.StartTime, happened)
	for _, resource := range affected {
		if id := resource[strings.LastIndex(resource, "/")+1:]; instanceID.MatchString(id) {
			notices = append(notices, providers.Notice{Kind: providers.NoticeMaintenance, Instance: id, Time: start})
		}
	}
	return notices, true
}

// readTime reads EventBridge's format and that of AWS Health.
func readTime(raw json.RawMessage, fallback time.Time) time.Time {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return fallback
	}
	standard, _ := time.Parse(time.RFC3339, text)
	health, _ := time.Parse("Mon, 2 Jan 2006 15:04:05 GMT", text)
	if parsed := cmp.Or(standard, health).UTC(); parsed.Year() >= 2000 && parsed.Year() < 3000 {
		return parsed
	}
	return fallback
}
