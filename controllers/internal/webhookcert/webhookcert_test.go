package webhookcert

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/testenv"
)

func TestWebhookCert(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Webhook certificate")
}

var env *testenv.Env

var _ = BeforeSuite(func() {
	var err error
	env, err = testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
})

var _ = Describe("Rotator", func() {
	const dnsName = "hook.default.svc"
	var (
		secret   *corev1.Secret
		config   *admissionregistrationv1.ValidatingWebhookConfiguration
		one, two *Rotator
		now      time.Time
	)

	served := func(r *Rotator) *x509.Certificate {
		GinkgoHelper()
		server := &tls.Config{}
		r.Configure(server)
		certificate, err := server.GetCertificate(nil)
		Expect(err).NotTo(HaveOccurred())
		return certificate.Leaf
	}
	// trust verifies as the API server would.
	trust := func(ctx context.Context, r *Rotator, at time.Time) error {
		GinkgoHelper()
		Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(config), config)).To(Succeed())
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(config.Webhooks[0].ClientConfig.CABundle)
		_, err := served(r).Verify(x509.VerifyOptions{DNSName: dnsName, Roots: roots, CurrentTime: at})
		return err
	}

	BeforeEach(func(ctx context.Context) {
		now = time.Now()
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "cert-"}}
		config = &admissionregistrationv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "hook-"},
			Webhooks: []admissionregistrationv1.ValidatingWebhook{{
				Name:                    "hook.furrow.dev",
				AdmissionReviewVersions: []string{"v1"},
				SideEffects:             ptr.To(admissionregistrationv1.SideEffectClassNone),
				ClientConfig: admissionregistrationv1.WebhookClientConfig{
					Service: &admissionregistrationv1.ServiceReference{Namespace: "default", Name: "hook"},
				},
			}},
		}
		Expect(env.Client.Create(ctx, secret)).To(Succeed())
		Expect(env.Client.Create(ctx, config)).To(Succeed())
		opts := Options{Secret: client.ObjectKeyFromObject(secret), WebhookConfiguration: config.Name, DNSName: dnsName}
		one, two = New(env.Client, opts), New(env.Client, opts)
	})

	It("gives replicas that start at once the same trusted certificate", func(ctx context.Context) {
		Expect(one.Ready(nil)).To(MatchError(errNoCertificate))
		running, stop := context.WithCancel(ctx)
		stopped := make(chan error)
		for _, r := range []*Rotator{one, two} {
			go func() { stopped <- r.Start(running) }()
		}
		for _, r := range []*Rotator{one, two} {
			Eventually(func() error { return r.Ready(nil) }, 2*time.Minute).Should(Succeed())
			Expect(trust(ctx, r, now)).To(Succeed())
		}
		Expect(served(one).Raw).To(Equal(served(two).Raw))
		stop()
		Expect([]error{<-stopped, <-stopped}).To(HaveEach(Succeed()))
	})

	It("writes nothing while the certificate is good", func(ctx context.Context) {
		versions := func() []string {
			Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)).To(Succeed())
			Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(config), config)).To(Succeed())
			return []string{secret.ResourceVersion, config.ResourceVersion}
		}
		Expect(one.sync(ctx, now)).To(Succeed())
		before := versions()
		Expect(two.sync(ctx, now.Add(200*day))).To(Succeed())
		Expect(versions()).To(Equal(before))
	})

	DescribeTable("renews in time, and a replica that lags stays trusted",
		func(ctx context.Context, lastCheck, renewal time.Duration) {
			Expect(one.sync(ctx, now)).To(Succeed())
			Expect(two.sync(ctx, now.Add(lastCheck))).To(Succeed())
			Expect(one.sync(ctx, now.Add(renewal))).To(Succeed())
			Expect(served(one).Raw).NotTo(Equal(served(two).Raw))
			Expect(trust(ctx, one, now.Add(renewal+300*day))).To(Succeed())
			Expect(trust(ctx, two, now.Add(renewal))).To(Succeed())
		},
		Entry("the serving certificate", 270*day, 280*day),
		Entry("the CA", 3550*day, 3570*day),
	)

	DescribeTable("repairs a damaged Secret",
		func(ctx context.Context, key string) {
			Expect(one.sync(ctx, now)).To(Succeed())
			Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)).To(Succeed())
			secret.Data[key] = []byte("damaged")
			Expect(env.Client.Update(ctx, secret)).To(Succeed())
			Expect(two.sync(ctx, now)).To(Succeed())
			Expect(trust(ctx, two, now)).To(Succeed())
		},
		Entry(nil, keyCACert), Entry(nil, keyCAKey), Entry(nil, corev1.TLSCertKey), Entry(nil, corev1.TLSPrivateKeyKey),
	)

	It("puts back a CA bundle that a re-apply removed", func(ctx context.Context) {
		Expect(one.sync(ctx, now)).To(Succeed())
		Expect(trust(ctx, one, now)).To(Succeed())
		config.Webhooks[0].ClientConfig.CABundle = nil
		Expect(env.Client.Update(ctx, config)).To(Succeed())
		Expect(trust(ctx, one, now)).NotTo(Succeed())
		Expect(one.sync(ctx, now)).To(Succeed())
		Expect(trust(ctx, one, now)).To(Succeed())
	})

	It("is not ready, and names the object, while the webhook configuration is missing", func(ctx context.Context) {
		Expect(env.Client.Delete(ctx, config)).To(Succeed())
		Expect(one.sync(ctx, now)).To(MatchError(ContainSubstring(config.Name)))
		Expect(one.Ready(nil)).NotTo(Succeed())
	})
})
