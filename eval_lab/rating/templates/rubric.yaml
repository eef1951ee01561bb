# All that a rater reads, apart from the dialogue. Model-written, after the paper's section 5.2.
en:
  title: Dialogue rating
  session: Session {}
  persona: About the bot
  user: User
  bot: Bot
  this_reply: Rate this reply
  hint: Scroll up for earlier sessions. Ctrl+Enter submits.
  instructions:
    - A user and a bot meet for several sessions. Score the highlighted reply, and only that one.
    - A conversation's replies come in order, so you need to read each line only once. When the
      page shows the start of session 1 again, a new conversation has begun.
    - Judge each question on its own. A dull reply can be coherent, and a lively one can
      contradict the past. When someone has changed a fact, the latest one holds.
    - Work alone, and do not look at others' scores. Skip a reply that you cannot judge.
  coherence:
    name: Coherence
    question: Does it fit what was just said?
    given: Examples, in reply to “I burned the rice again.”
    scores:
      - [Unrelated or garbled, "“I like trains.”"]
      - [Partly fits, "“Rice is a grain.”"]
      - [Fits well, "“Oh no! Was the heat too high?”"]
  consistency:
    name: Consistency
    question: Does it agree with what both have said about themselves, in any session?
    given: Examples, in reply to “Long day.” from a user who once said “I'm a nurse.”
    scores:
      - [Contradicts or mixes them up, "“How was the bakery?”"]
      - [Neither uses nor contradicts it, "“Get some rest.”"]
      - [Uses it correctly, "“Another night on the ward?”"]
  engagingness:
    name: Engagingness
    question: Would you want to keep talking?
    given: Examples, in reply to “I'm back from Peru.”
    scores:
      - [Dull or repetitive, "“OK.”"]
      - [Acceptable, "“That sounds nice.”"]
      - [Makes me want to answer, "“What surprised you most there?”"]

zh:
  title: 对话评分
  session: 第 {} 次聊天
  persona: 机器人的设定
  user: 用户
  bot: 机器人
  this_reply: 请给这条回复打分
  hint: 向上滚动可查看之前的聊天。按 Ctrl+Enter 提交。
  instructions:
    - 一位用户和一个机器人先后聊了几次。请只给高亮的那一条回复打分。
    - 同一段对话的回复按顺序出现，每句话只需读一遍。页面回到第 1 次聊天的开头时，就是一段新对话。
    - 三个问题分别判断：乏味的回复可以很连贯，有趣的回复也可能与之前矛盾。某项情况变了，以最新的说法为准。
    - 请独立完成，不要查看别人的分数。无法判断时请跳过。
  coherence:
    name: 连贯性
    question: 回复是否接得上刚才的话？
    given: 示例：用户说“我又把饭烧糊了。”
    scores:
      - [无关或不通顺, “我喜欢火车。”]
      - [部分相关, “大米是一种粮食。”]
      - [切题自然, “哎呀，是不是火开大了？”]
  consistency:
    name: 一致性
    question: 回复是否符合双方在历次聊天中说过的个人情况？
    given: 示例：用户之前说过“我是护士”，现在说“今天好累。”
    scores:
      - [矛盾或张冠李戴, “面包店今天很忙吗？”]
      - [没有用到，也不矛盾, “早点休息吧。”]
      - [正确地用到了, “又在病房值夜班了？”]
  engagingness:
    name: 吸引力
    question: 你愿意接着聊下去吗？
    given: 示例：用户说“我从云南回来了。”
    scores:
      - [乏味或重复, “哦。”]
      - [还可以, “挺好的。”]
      - [让人想接话, “那边什么最让你意外？”]
