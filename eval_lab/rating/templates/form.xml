<View className="lemon">
  <Style>
    /* Label Studio's panels for regions, of which this task has none. */
    .lsf-sidepanels__wrapper { display: none !important; }
    .lsf-sidepanels { padding-right: 0 !important; }

    .lemon { max-width: 1400px; margin: 0 auto; display: flex; gap: 24px; align-items: flex-start; }
    .lemon-talk { flex: 1 1 50%; min-width: 0; }
    .lemon-form { flex: 1 1 50%; min-width: 0; max-width: 640px; }

    .lemon-persona { margin: 0 0 8px; font-size: 13px; opacity: .8; }
    .lemon-scroll {
      display: flex; flex-direction: column-reverse; height: calc(100vh - 200px);
      min-height: 320px; overflow-y: auto; padding: 12px 16px; border: 1px solid #8884;
      border-radius: 12px;
    }
    .lemon-session { margin: 16px 0 8px; text-align: center; font-size: 12px; opacity: .7; }
    .lemon-line {
      width: fit-content; max-width: 85%; margin: 6px 0; padding: 6px 12px; border-radius: 12px;
      font-size: 15px; line-height: 1.4; white-space: pre-wrap; overflow-wrap: anywhere;
    }
    .lemon-line small { display: block; font-size: 11px; opacity: .7; }
    .lemon-user { background: #8882; }
    .lemon-bot { margin-left: auto; background: #4c7fe022; }
    .lemon-rated { background: #f5c51833; box-shadow: 0 0 0 2px #e0a800; font-size: 17px; }

    .lemon-criterion { margin: 4px 0 24px; }
    .lemon h3, .lemon h4, .lemon h5 { margin: 0 !important; font-size: 15px; font-weight: 400; }
    .lemon .lemon-name * { font-size: 18px; font-weight: 600; }
    .lemon .lemon-aside * { font-size: 13px; opacity: .7; }
    .lemon-example { margin: 0 8px; font-size: 13px; font-weight: 400; opacity: .7; }
  </Style>
  <View className="lemon-talk">
    <HyperText name="conversation" value="$conversation" inline="true" selectionEnabled="false"/>
    <View className="lemon-aside"><Header value="{{ rubric.hint }}"/></View>
  </View>
  <View className="lemon-form">
    {% for criterion, modifier in modifiers.items() %}
    {% set text = rubric[criterion] %}
    <View className="lemon-criterion">
      <View className="lemon-name"><Header value="{{ text.name }}"/></View>
      <Header value="{{ text.question }}"/>
      <View className="lemon-aside"><Header value="{{ text.given }}"/></View>
      <Choices name="{{ criterion }}" toName="conversation" choice="single-radio" required="true">
        {% for meaning, example in text.scores %}
        {% set score = loop.index0 %}
        {% set label %}<b>{{ score }}</b> {{ meaning }}<span class="lemon-example">{{ example }}</span>{% endset %}
        <Choice value="{{ score }}" hotkey="{{ modifier }}{{ score }}" html="{{ label | forceescape }}"/>
        {% endfor %}
      </Choices>
    </View>
    {% endfor %}
  </View>
</View>
