package framework

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Marker is text that a test puts in Secrets, and then looks for everywhere else.
type Marker string

// Secret returns a Secret as `kubectl apply` leaves it, with its content in an annotation too. That has
// the marker in plain text even if the values lack it.
func (m Marker) Secret(namespace, name string, values map[string]string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{}}
	for key, value := range values {
		secret.Data[key] = []byte(value)
	}
	applied, _ := json.Marshal(corev1.Secret{Data: secret.Data, StringData: map[string]string{"note": string(m)}}) // It holds only plain values.
	secret.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)}
	return secret
}

// Find returns the surroundings of the marker in a text, or "". It also finds the marker as Go prints
// bytes, and anywhere within a longer text in base64.
func (m Marker) Find(text []byte) string {
	plain := []byte(m)
	forms := [][]byte{plain, bytes.Trim(fmt.Append(nil, plain), "[]"), fmt.Appendf(nil, "%x", plain)}
	for skip := range 3 { // Base64 encodes three bytes at a time, so the marker has three spellings.
		whole := plain[skip:]
		forms = append(forms, base64.StdEncoding.AppendEncode(nil, whole[:len(whole)/3*3]))
	}
	for _, form := range forms {
		if i := bytes.Index(text, form); i >= 0 {
			return fmt.Sprintf("%q", text[max(i-200, 0):min(i+len(form)+50, len(text))])
		}
	}
	return ""
}

// Scrape returns the metrics that are served at a host and port.
func Scrape(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the metrics at %s answer %s", address, response.Status)
	}
	return io.ReadAll(response.Body)
}
