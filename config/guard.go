package config

import (
	"bytes"
	"embed"
	"text/template"

	"sigs.k8s.io/yaml"
)

//go:embed charts/furrow-guard/values.yaml charts/furrow-guard/templates/rbac.yaml
//go:embed charts/furrow-guard/templates/certificate.yaml charts/furrow-guard/templates/webhook.yaml
var guardChart embed.FS

// Guard returns what a drain guard needs that runs outside the cluster, as one YAML stream: the
// ServiceAccount, roles, Secret and webhook configuration of its chart, with the default values.
func Guard(namespace string) ([]byte, error) {
	text, err := guardChart.ReadFile("charts/furrow-guard/values.yaml")
	if err != nil {
		return nil, err
	}
	var chart struct {
		Release struct{ Namespace string }
		Values  map[string]any
	}
	chart.Release.Namespace = namespace
	if err := yaml.Unmarshal(text, &chart.Values); err != nil {
		return nil, err
	}
	templates, err := template.ParseFS(guardChart, "charts/furrow-guard/templates/*.yaml")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, name := range []string{"rbac.yaml", "certificate.yaml", "webhook.yaml"} {
		out.WriteString("\n---\n")
		if err := templates.ExecuteTemplate(&out, name, chart); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}
