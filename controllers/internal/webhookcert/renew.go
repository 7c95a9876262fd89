package webhookcert

import (
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
)

// Keys of the Secret, beside tls.crt and tls.key.
const (
	keyCACert = "ca.crt"
	keyCAKey  = "ca.key"
	// keyPreviousCA stays trusted, for replicas that still serve a certificate signed by it.
	keyPreviousCA = "previous-ca.crt"
)

const (
	caName      = "furrow-webhook-ca"
	day         = 24 * time.Hour
	caLife      = 3650 * day
	servingLife = 365 * day
	renewBefore = 90 * day
	clockSkew   = time.Hour
)

// renew replaces whatever in the Secret is missing, damaged or near its end, and reports whether it did.
func renew(secret *corev1.Secret, dnsName string, now time.Time) (bool, error) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	data := secret.Data
	issuer := &rotator.CertRotator{
		CAName: caName, CAOrganization: "furrow.dev", DNSName: dnsName,
		ExtKeyUsages: &[]x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}

	ca := loadCA(data[keyCACert], data[keyCAKey])
	if ca == nil || now.Add(renewBefore).After(ca.Cert.NotAfter) {
		if ca != nil {
			data[keyPreviousCA] = ca.CertPEM
		}
		var err error
		if ca, err = issuer.CreateCACert(now.Add(-clockSkew), now.Add(caLife)); err != nil {
			return false, err
		}
		data[keyCACert], data[keyCAKey] = ca.CertPEM, ca.KeyPEM
	}

	// The error only says why the certificate is not valid.
	if valid, _ := rotator.ValidCert(ca.CertPEM, data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey],
		dnsName, issuer.ExtKeyUsages, now.Add(renewBefore)); valid {
		return false, nil
	}
	cert, key, err := issuer.CreateCertPEM(ca, now.Add(-clockSkew), now.Add(servingLife))
	if err != nil {
		return false, err
	}
	data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey] = cert, key
	return true, nil
}

// loadCA returns nil unless the pair can sign certificates.
func loadCA(certPEM, keyPEM []byte) *rotator.KeyPairArtifacts {
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil
	}
	key, ok := pair.PrivateKey.(*rsa.PrivateKey)
	if !ok || !pair.Leaf.IsCA {
		return nil
	}
	return &rotator.KeyPairArtifacts{Cert: pair.Leaf, Key: key, CertPEM: certPEM, KeyPEM: keyPEM}
}

func bundle(secret *corev1.Secret) []byte {
	return slices.Concat(secret.Data[keyCACert], secret.Data[keyPreviousCA])
}
