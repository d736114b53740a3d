package config

import (
	"strings"
	"testing"
)

func TestOnlySettingsHaveKeys(t *testing.T) {
	s := defaults()
	err := s.parse("FILE", []byte(`"" = "x"`))
	if err == nil || !strings.Contains(err.Error(), `there is no setting ""`) || strings.HasSuffix(err.Error(), ", .") {
		t.Errorf("got %v", err)
	}
}
